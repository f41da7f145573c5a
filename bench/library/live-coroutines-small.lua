dofile("jobs/live-coroutines.lua")(1)
