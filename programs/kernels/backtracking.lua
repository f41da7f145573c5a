-- Kernel: depth-first search with undo: counts knight's tours, then fills a sudoku.
local function knights_tours(width, height)
  local jumps = {{1, 2}, {2, 1}, {-1, 2}, {-2, 1}, {1, -2}, {2, -1}, {-1, -2}, {-2, -1}}
  local neighbours, visited = {}, {}
  for y = 0, height - 1 do
    for x = 1, width do
      local reachable = {}
      for _, jump in ipairs(jumps) do
        local to_x, to_y = x + jump[1], y + jump[2]
        if to_x >= 1 and to_x <= width and to_y >= 0 and to_y < height then
          reachable[#reachable + 1] = to_y * width + to_x
        end
      end
      neighbours[y * width + x], visited[y * width + x] = reachable, false
    end
  end

  local function extend(square, left)
    if left == 0 then return 1 end
    visited[square] = true
    local tours, reachable = 0, neighbours[square]
    for i = 1, #reachable do
      if not visited[reachable[i]] then tours = tours + extend(reachable[i], left - 1) end
    end
    visited[square] = false
    return tours
  end
  return extend(1, width * height - 1)
end

local function sudoku_solutions(puzzle)
  local groups, blanks = {}, {}
  for i = 1, 27 do groups[i] = {false, false, false, false, false, false, false, false, false} end
  for at = 0, 80 do
    local y, x, digit = math.floor(at / 9), at % 9, tonumber(puzzle:sub(at + 1, at + 1))
    local cell = {row = groups[1 + y], column = groups[10 + x], box = groups[19 + y - y % 3 + math.floor(x / 3)]}
    if digit then
      cell.row[digit], cell.column[digit], cell.box[digit] = true, true, true
    else
      blanks[#blanks + 1] = cell
    end
  end

  local function fill(index)
    local cell = blanks[index]
    if not cell then return 1 end
    local solutions, row, column, box = 0, cell.row, cell.column, cell.box
    for digit = 1, 9 do
      if not (row[digit] or column[digit] or box[digit]) then
        row[digit], column[digit], box[digit] = true, true, true
        solutions = solutions + fill(index + 1)
        row[digit], column[digit], box[digit] = false, false, false
      end
    end
    return solutions
  end
  return fill(1)
end

local puzzle = "1...5...9" .. ".5...9.2." .. "..9...4.." .. "2...6...7" .. ".6.8.7..." .. "..7...5.4"
  .. "3.......8" .. ".4...8..." .. "9.8...6.5"
for _, board in ipairs {{5, 5}, {4, 6}, {4, 7}} do
  print(string.format("%d by %d: %d tours", board[1], board[2], knights_tours(board[1], board[2])))
end
print(string.format("%d solutions", sudoku_solutions(puzzle)))
