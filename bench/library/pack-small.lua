dofile("jobs/pack.lua")(1)
