-- Kernel: many short-lived binary trees beside one that stays, then an AVL tree under insertion.
local function grow(depth)
  if depth == 0 then return {} end
  return {left = grow(depth - 1), right = grow(depth - 1)}
end

local function count(tree)
  if not tree.left then return 1 end
  return 1 + count(tree.left) + count(tree.right)
end

local lasting = grow(15)
for depth = 4, 13, 3 do
  local nodes = 0
  for _ = 1, 2 ^ (19 - depth) do nodes = nodes + count(grow(depth)) end
  print(string.format("depth %d: %d nodes", depth, nodes))
end

local function height(node) return node and node.height or 0 end

local function measured(node)
  node.height = 1 + math.max(height(node.left), height(node.right))
  return node
end

-- Makes the child on side `up` the root of the subtree.
local function rotate(node, up, down)
  local root = node[up]
  node[up] = root[down]
  root[down] = measured(node)
  return measured(root)
end

local function rebalance(node, heavy, light)
  local child = node[heavy]
  if height(child) - height(node[light]) < 2 then return measured(node) end
  if height(child[light]) > height(child[heavy]) then node[heavy] = rotate(child, light, heavy) end
  return rotate(node, heavy, light)
end

local function insert(node, key)
  if not node then return {key = key, height = 1, left = false, right = false} end
  if key < node.key then
    node.left = insert(node.left, key)
    return rebalance(node, "left", "right")
  elseif key > node.key then
    node.right = insert(node.right, key)
    return rebalance(node, "right", "left")
  end
  return node
end

local seed, root = 1, false
for _ = 1, 250000 do
  seed = seed * 16807 % 2147483647
  root = insert(root, seed % 300000)
end
print(string.format("lasting %d, AVL root %d at height %d", count(lasting), root.key, root.height))
