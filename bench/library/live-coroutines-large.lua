dofile("jobs/live-coroutines.lua")(10)
