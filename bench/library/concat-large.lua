dofile("jobs/concat.lua")(10)
