-- Hot code on which the JIT once went wrong. It matters most under the stress modes.

-- A closure that a trace makes in memory that has been used before has a clear header, so the barrier keeps it.
do
  local kept = {}
  for i = 1, 2000 do
    kept[i] = function() return i end
    kept[0] = { i, tostring(i) }
  end
  local sum = 0
  for _, get in ipairs(kept) do sum = sum + get() end
  print(sum)
end

-- A literal with more tables than a snapshot holds is allocated in parts.
do
  local build = load("local n = ... return {" .. ("{ n, { x = n + 1 } }, "):rep(40) .. "}")
  local sum = 0
  for i = 1, 300 do
    for _, pair in ipairs(build(i % 50 == 0 and i + 0.5 or i)) do sum = sum + pair[1] * pair[2].x end
  end
  print(sum)
end

-- Leaving a trace does not collect, so a weak table still has what the statement before put there.
do
  local cache, lost = setmetatable({}, { __mode = "v" }), 0
  for i = 1, 30000 do
    cache[i] = { i }
    if i % 2 == 0 then lost = lost + 0 end
    if i % 3 == 0 then lost = lost + 0.0 end
    if not cache[i] then lost = lost + 1 end
  end
  print(lost)
end

-- Subtracting a literal 0 makes -0.0 positive on the reference, and subtracting a variable does not.
do
  local zero, signs = 0, {}
  for _, x in ipairs{-0.0, 0.0} do
    for i = 1, 100 do signs[i] = ("%g %g %g %g"):format(1 / (x - 0), 1 / (x - zero), 1 / (x - 0.0), 1 / (-0.0 - 0)) end
    print(signs[1], signs[100])
  end
end

-- A site that has seen many shapes reads a constant table's own field, which its class lacks.
do
  local constant, found = setmetatable({ method = print, own = "" }, { __index = { other = print } }), 0
  local function own(object) return object.own end
  for i = 1, 20 do own(load("return { f" .. i .. " = 1, own = true }")()) end
  local function count()
    for _ = 1, 200 do
      if constant.method and constant.other and own(constant) then found = found + 1 end
    end
  end
  for i = 1, 3 do
    constant.own = tostring(i)
    count()
  end
  print(found)
end

-- An iterator's frame lies over the loop's variables, and a library function leaves its results there.
do
  local function words(text)
    local from = 1
    return function()
      local first, last = text:find("%a+", from)
      if first then
        from = last + 1
        return text:sub(first, last), first, last
      end
    end
  end
  local sum, count = 0, 0
  for _, first, last in words(("hello big world "):rep(300)) do
    sum, count = sum + first + last, count + 1
    if count > 1000 then break end
  end
  print(sum, count)
end
