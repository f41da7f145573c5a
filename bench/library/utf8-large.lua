dofile("jobs/utf8.lua")(10)
