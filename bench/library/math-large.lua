dofile("jobs/math.lua")(10)
