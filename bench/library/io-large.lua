dofile("jobs/io.lua")(10)
