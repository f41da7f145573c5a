-- A loop that is too short to get hot, one that is long enough, and a function with no loop at all.
local total = 0
for i = 1, 10 do total = total + i end
for i = 1, 100000 do total = total + i end

local function fib(n)
  if n < 2 then return n end
  return fib(n - 1) + fib(n - 2)
end
print(total, fib(20))
