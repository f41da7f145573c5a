dofile("jobs/drain.lua")(1)
