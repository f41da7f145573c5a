-- Empties tables with next: by removing the first entry again and again, and by removing during one traversal.
-- An implementation that searches from the start each time needs quadratic time for the former, as the reference does.
return function(size)
  local total = 0
  local function filled()
    local set = {}
    for i = 1, 1000 * size do set["key" .. i], set[7 * i] = i, i end
    return set
  end
  local work = filled()
  for key, value in function() return next(work) end do
    work[key], total = nil, total + value
  end
  for _ = 1, 10 do
    local set = filled()
    for key, value in next, set do set[key], total = nil, total + value end
  end
  print(string.format("%d", total))
end
