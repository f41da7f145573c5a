dofile("jobs/os.lua")(1)
