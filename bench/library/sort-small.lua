dofile("jobs/sort.lua")(1)
