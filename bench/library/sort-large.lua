dofile("jobs/sort.lua")(10)
