dofile("jobs/load-data.lua")(10)
