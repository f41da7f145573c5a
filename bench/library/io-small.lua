dofile("jobs/io.lua")(1)
