dofile("jobs/table.lua")(1)
