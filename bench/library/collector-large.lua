dofile("jobs/collector.lua")(10)
