-- A field of a class is set to what it is already, until one day it is not.
local Log = { level = 1 }
setmetatable({}, Log)
local total = 0
for i = 1, 1000 do
  Log.level = 1 + i // 900
  total = total + Log.level
end
print(total)
