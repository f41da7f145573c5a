dofile("jobs/string.lua")(10)
