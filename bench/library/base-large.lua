dofile("jobs/base.lua")(10)
