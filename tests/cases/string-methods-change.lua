-- A call site sees every change to the methods of strings.
local function call() return ("a"):upper() end
local function show()
  local ok, result
  for _ = 1, 200 do ok, result = pcall(call) end
  print(ok and result)
end
local upper, metatable = string.upper, getmetatable("")
show()
string.upper = string.len; show()
string.upper = nil; show()
string.upper = upper; show()
metatable.__index = {upper = function() return "table" end}; show()
metatable.__index = function() return function() return "function" end end; show()
metatable.__index = string; show()
debug.setmetatable("", {__index = {upper = function() return "metatable" end}}); show()
debug.setmetatable("", nil); show()
