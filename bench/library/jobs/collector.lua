-- Full collections of a live heap that grows, with weak values, ephemerons and finalizers.
return function(size)
  local kept, finalized, survivors = {}, 0, 0
  local cache, notes = setmetatable({}, {__mode = "v"}), setmetatable({}, {__mode = "k"})
  local resource = {__gc = function() finalized = finalized + 1 end}
  local function fill()
    for i = 1, 4000 * size do
      local object = {id = i}
      cache[i], notes[object] = object, {owner = object}
      if i % 4 == 0 then kept[#kept + 1] = object else setmetatable(object, resource) end
    end
  end
  for _ = 1, 5 do
    fill()
    -- A finalized object leaves a table with weak keys one collection later.
    collectgarbage()
    collectgarbage()
    for _ in pairs(cache) do survivors = survivors + 1 end
    for _ in pairs(notes) do survivors = survivors + 1 end
  end
  print(string.format("%d %d", finalized, survivors))
end
