dofile("jobs/format.lua")(1)
