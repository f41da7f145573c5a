dofile("jobs/concat.lua")(1)
