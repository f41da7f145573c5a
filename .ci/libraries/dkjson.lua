-- Encodes and decodes documents with dkjson, and has it refuse damaged ones.
local json = require "dkjson"
local options = {keyorder = {"id", "name", "ratio", "tags", "child"}}

local function document(id, depth)
  return {
    id = id * 1000003,
    name = 'line "' .. id .. '"\n' .. utf8.char(id % 31 + 1, 0xe9, 0x2028, 0x1f600 + id % 64),
    ratio = id / 7,
    tags = {id % 2 == 0, json.null, -id, {}},
    child = depth > 0 and document(id + 1, depth - 1) or nil,
  }
end

for id = 1, 300 do
  options.indent = id % 10 == 0
  local text = json.encode(document(id, id % 5), options)
  print(text, json.encode(json.decode(text, 1, json.null), options) == text)
  print(select(2, json.decode(text:sub(1, id % #text))))
end
