dofile("jobs/load.lua")(10)
