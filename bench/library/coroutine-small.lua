dofile("jobs/coroutine.lua")(1)
