dofile("jobs/pack.lua")(10)
