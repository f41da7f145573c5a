dofile("jobs/table.lua")(10)
