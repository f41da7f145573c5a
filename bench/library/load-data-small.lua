dofile("jobs/load-data.lua")(1)
