dofile("jobs/debug.lua")(10)
