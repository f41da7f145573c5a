dofile("jobs/coroutine.lua")(10)
