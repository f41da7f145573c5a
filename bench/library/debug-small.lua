dofile("jobs/debug.lua")(1)
