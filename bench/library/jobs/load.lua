-- Compiles code: many one-line chunks, and a module that grows, from text and from its dumped form.
return function(size)
  local template = [[
function module.f%d(list, limit)
  local sum = 0 -- of the items that pass
  for i, item in ipairs(list) do
    if item > limit and i %% 2 == 0 then sum = sum + item * %d else sum = sum - #"skipped" end
  end
  return sum
end
]]
  local functions, total = {}, 0
  for i = 1, 300 * size do functions[i] = template:format(i, i) end
  local source = "local module = {}\n" .. table.concat(functions) .. "return module"
  for _ = 1, 10 do
    local module = assert(load(string.dump(assert(load(source)))))()
    total = total + module.f100({1, 2, 3, 4}, 1)
  end
  for i = 1, 8000 * size do total = total + load("return " .. i .. " + 1")() end
  print(string.format("%d", total))
end
