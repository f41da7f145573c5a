dofile("jobs/drain.lua")(10)
