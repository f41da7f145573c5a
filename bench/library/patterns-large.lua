dofile("jobs/patterns.lua")(10)
