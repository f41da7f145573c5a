-- Kernel: a dense matrix product, Gaussian elimination, and a spectral norm by power iteration.
local size, seed = 260, 1

local function random_matrix()
  local matrix = {}
  for i = 1, size do
    local row = {}
    for j = 1, size do
      seed = seed * 16807 % 2147483647
      row[j] = seed / 2147483647 - 0.5
    end
    matrix[i] = row
  end
  return matrix
end

local function multiply(a, b)
  local product = {}
  for i = 1, size do
    local row, result = a[i], {}
    for j = 1, size do
      local sum = 0.0
      for k = 1, size do sum = sum + row[k] * b[k][j] end
      result[j] = sum
    end
    product[i] = result
  end
  return product
end

-- The last column of `rows` holds the right-hand side.
local function solve(rows)
  for column = 1, size do
    local best = column
    for i = column + 1, size do
      if math.abs(rows[i][column]) > math.abs(rows[best][column]) then best = i end
    end
    rows[column], rows[best] = rows[best], rows[column]
    local pivot = rows[column]
    for i = column + 1, size do
      local row = rows[i]
      local factor = row[column] / pivot[column]
      for j = column, size + 1 do row[j] = row[j] - factor * pivot[j] end
    end
  end
  local solution = {}
  for i = 1, size do solution[i] = 0.0 end
  for i = size, 1, -1 do
    local row = rows[i]
    local rest = row[size + 1]
    for j = i + 1, size do rest = rest - row[j] * solution[j] end
    solution[i] = rest / row[i]
  end
  return solution
end

for _ = 1, 2 do
  local product, trace = multiply(random_matrix(), random_matrix()), 0.0
  for i = 1, size do
    trace = trace + product[i][i]
    product[i][size + 1] = 1.0
  end
  print(string.format("trace %.6f, first unknown %.4f", trace, solve(product)[1]))
end

-- The matrix is never stored: `entry` computes each element when it is needed.
local function spectral_norm(entry, order)
  local function transposed(i, j) return entry(j, i) end
  local function apply(element, vector)
    local image = {}
    for i = 1, order do
      local sum = 0.0
      for j = 1, order do sum = sum + element(i, j) * vector[j] end
      image[i] = sum
    end
    return image
  end

  local vector, length = {}, nil
  for i = 1, order do vector[i] = 1.0 end
  for _ = 1, 12 do
    vector = apply(transposed, apply(entry, vector))
    local squares = 0.0
    for i = 1, order do squares = squares + vector[i] * vector[i] end
    length = math.sqrt(squares)
    for i = 1, order do vector[i] = vector[i] / length end
  end
  return math.sqrt(length)
end
print(string.format("spectral norm %.9f", spectral_norm(function(i, j) return 1 / (i + 2 * j - 2) end, 700)))
