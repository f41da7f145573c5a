dofile("jobs/base.lua")(1)
