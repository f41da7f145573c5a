dofile("jobs/math.lua")(1)
