dofile("jobs/format.lua")(10)
