dofile("jobs/collector.lua")(1)
