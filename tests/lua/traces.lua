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

-- An exit inside an iterator finds the results that a library function left over the loop's variables.
do
  local count, total = 0, 0
  local function step()
    local text = ("x"):rep(count % 7)
    count = count + 1
    if count % 100 == 0 then text = text .. "!" end
    if count < 1000 then return count, #text, text end
  end
  for _, length, text in step do total = total + length + #text end
  print(total)
end

-- Constructors that end in nil, or sometimes do.
do
  local sum = 0
  for i = 1, 400 do
    local node, pair = { i, nil, nil }, { i > 200 and i or nil, i % 3 == 0 and i % 300 > 200 and i or nil }
    node[2] = pair
    sum = sum + #node + (node[3] or 0) + (pair[1] or 0) + (pair[2] or 0) + (next(pair) and 1 or 0)
  end
  print(sum)
end

-- A key that was found by its address is still found when an equal one comes.
do
  local long, counts = ("k"):rep(50), { name = 0, [2] = 0 }
  counts[long], counts[0.5], counts[("k"):rep(2)] = 0, 0, 0
  for _, keys in ipairs { { long, ("k"):rep(50) }, { 0.5, 2.0 }, { "kk", "name" } } do
    for i = 1, 300 do
      local key = keys[i // 200 + 1]
      counts[key] = counts[key] + 1
    end
  end
  print(counts[long], counts[0.5], counts[2], counts.kk, counts.name)
end

-- A class whose own metatable keeps changing.
do
  local class, base, sum = {}, { x = 1 }, 0
  class.__index, base.__index = class, base
  local object = setmetatable({}, class)
  for i = 1, 30 do
    if i % 3 == 2 then setmetatable(class, { __index = base }) else setmetatable(class, i % 3 == 0 and base or nil) end
    for _ = 1, 100 do sum = sum + (object.x or 0) + (getmetatable(class) and 1000 or 0) end
  end
  print(sum)
end
