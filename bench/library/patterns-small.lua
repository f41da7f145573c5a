dofile("jobs/patterns.lua")(1)
