-- Kernel: SHA-1 and CRC-32, which work on 32-bit words.
-- LuaJIT has a library where Lua 5.4 has operators, so each gets the notation that its users would write.
local with_operators = [[
  local crc_of_byte = {}
  for byte = 0, 255 do
    local crc = byte
    for _ = 1, 8 do crc = crc >> 1 ~ (0xEDB88320 & -(crc & 1)) end
    crc_of_byte[byte + 1] = crc
  end

  local function crc32(bytes)
    local crc = 0xFFFFFFFF
    for i = 1, #bytes do crc = crc >> 8 ~ crc_of_byte[((crc ~ bytes[i]) & 255) + 1] end
    return crc ~ 0xFFFFFFFF
  end

  local function sha1_block(state, w)
    for i = 17, 80 do
      local x = w[i - 3] ~ w[i - 8] ~ w[i - 14] ~ w[i - 16]
      w[i] = (x << 1 | x >> 31) & 0xFFFFFFFF
    end
    local a, b, c, d, e = state[1], state[2], state[3], state[4], state[5]
    for i = 1, 80 do
      local mixed
      if i <= 20 then mixed = (d ~ b & (c ~ d)) + 0x5A827999
      elseif i <= 40 then mixed = (b ~ c ~ d) + 0x6ED9EBA1
      elseif i <= 60 then mixed = (b & c | d & (b | c)) + 0x8F1BBCDC
      else mixed = (b ~ c ~ d) + 0xCA62C1D6 end
      a, b, c, d, e = (a << 5 | a >> 27) + mixed + e + w[i] & 0xFFFFFFFF, a, (b << 30 | b >> 2) & 0xFFFFFFFF, c, d
    end
    state[1], state[2] = state[1] + a & 0xFFFFFFFF, state[2] + b & 0xFFFFFFFF
    state[3], state[4], state[5] = state[3] + c & 0xFFFFFFFF, state[4] + d & 0xFFFFFFFF, state[5] + e & 0xFFFFFFFF
  end

  return crc32, sha1_block
]]

local with_library = [[
  local band, bor, bxor, rshift, rol, tobit = bit.band, bit.bor, bit.bxor, bit.rshift, bit.rol, bit.tobit
  local crc_of_byte = {}
  for byte = 0, 255 do
    local crc = byte
    for _ = 1, 8 do crc = bxor(rshift(crc, 1), band(0xEDB88320, -band(crc, 1))) end
    crc_of_byte[byte + 1] = crc
  end

  local function crc32(bytes)
    local crc = -1
    for i = 1, #bytes do crc = bxor(rshift(crc, 8), crc_of_byte[band(bxor(crc, bytes[i]), 255) + 1]) end
    return bxor(crc, -1)
  end

  local function sha1_block(state, w)
    for i = 17, 80 do w[i] = rol(bxor(w[i - 3], w[i - 8], w[i - 14], w[i - 16]), 1) end
    local a, b, c, d, e = state[1], state[2], state[3], state[4], state[5]
    for i = 1, 80 do
      local mixed
      if i <= 20 then mixed = bxor(d, band(b, bxor(c, d))) + 0x5A827999
      elseif i <= 40 then mixed = bxor(b, c, d) + 0x6ED9EBA1
      elseif i <= 60 then mixed = bor(band(b, c), band(d, bor(b, c))) + 0x8F1BBCDC
      else mixed = bxor(b, c, d) + 0xCA62C1D6 end
      a, b, c, d, e = tobit(rol(a, 5) + mixed + e + w[i]), a, rol(b, 30), c, d
    end
    state[1], state[2] = tobit(state[1] + a), tobit(state[2] + b)
    state[3], state[4], state[5] = tobit(state[3] + c), tobit(state[4] + d), tobit(state[5] + e)
  end

  return crc32, sha1_block
]]

local crc32, sha1_block = assert(load(bit and with_library or with_operators))()
local function hex(word) return string.format("%08x", word % 4294967296) end

local bytes, seed = {}, 1
for i = 1, 65536 do
  seed = seed * 16807 % 2147483647
  bytes[i] = seed % 256
end

local state, words, crc = {0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0}, {}, 0
for round = 1, 190 do
  bytes[round] = crc % 256
  crc = crc32(bytes)
  for block = 0, #bytes - 1, 64 do
    for i = 1, 16 do
      local at = block + 4 * i
      words[i] = ((bytes[at - 3] * 256 + bytes[at - 2]) * 256 + bytes[at - 1]) * 256 + bytes[at]
    end
    sha1_block(state, words)
  end
end
print(hex(crc), hex(state[1]) .. hex(state[2]) .. hex(state[3]) .. hex(state[4]) .. hex(state[5]))
