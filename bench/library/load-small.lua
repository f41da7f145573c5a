dofile("jobs/load.lua")(1)
