-- A `__tostring` must return a string and may not yield, however hot it is.
local result
local object = setmetatable({}, {__tostring = function() return result() end})
local function show(behaviour)
  result = behaviour
  local thread = coroutine.wrap(function()
    local ok, text
    for _ = 1, 200 do ok, text = pcall(tostring, object) end
    coroutine.yield(ok, text)
  end)
  print(thread())
end
show(function() return "text", "more" end)
show(function() return 12 end)
show(function() return {} end)
show(function() end)
show(coroutine.yield)
