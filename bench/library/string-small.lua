dofile("jobs/string.lua")(1)
