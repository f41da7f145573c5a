-- A hook that does nothing is left in place.
debug.sethook(function() end, "", 1000)
local total = 0
for i = 1, 500000 do
  total = total + i
end
print(total)
