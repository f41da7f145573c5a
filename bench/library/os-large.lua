dofile("jobs/os.lua")(10)
