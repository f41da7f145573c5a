-- The basic functions: iteration, conversion, varargs, raw access and protected calls.
return function(size)
  local list, numerals, class, total = {}, {}, {}, 0
  for i = 1, 100 * size do list[i], numerals[i] = i, i % 2 == 0 and tostring(i) or i .. ".5" end
  local function count(...) return select("#", ...) + select(2, ...) end
  for _ = 1, 300 do
    for _, value in ipairs(list) do total = total + value end
    for key in pairs(list) do total = total + key end
    for i = 1, #list do
      local object = setmetatable({}, class)
      rawset(object, "value", tonumber(numerals[i]))
      if type(object) == "table" and rawequal(getmetatable(object), class) then
        total = total + assert(rawget(object, "value")) + #tostring(i)
      end
      total = total + select(2, pcall(count, i, 1, 2))
      if i % 10 == 0 then total = total + #select(2, xpcall(error, tostring, "failed")) end
    end
  end
  print(string.format("%.1f", total))
end
