-- SPDX-License-Identifier: GPL-2.0
-- Simulates a warehouse, writes its orders as text, parses them again and sums them up.
local function encode(value)
	if type(value) ~= "table" then return tostring(value) end
	local parts = {}
	for i, item in ipairs(value) do parts[i] = encode(item) end
	return "(" .. table.concat(parts, " ") .. ")"
end

local function decode(text, at)
	if text:sub(at, at) ~= "(" then
		local atom = text:match("^[^ ()]+", at)
		return tonumber(atom) or atom, at + #atom
	end
	local list = {}
	repeat
		list[#list + 1], at = decode(text, at + 1)
	until text:byte(at) == 41
	return list, at + 1
end

local Heap = {}
Heap.__index = Heap
function Heap:push(event)
	local i = #self + 1
	while i > 1 and self[i // 2].time > event.time do
		self[i] = self[i // 2]
		i = i // 2
	end
	self[i] = event
end
function Heap:pop()
	local top, last = self[1], table.remove(self)
	local i, size = 1, #self
	while 2 * i <= size do
		local child = 2 * i
		if child < size and self[child + 1].time < self[child].time then child = child + 1 end
		if self[child].time >= last.time then break end
		self[i] = self[child]
		i = child
	end
	if size > 0 then self[i] = last end
	return top
end

local events, log = setmetatable({}, Heap), {}
for customer = 1, 150 do
	events:push({ time = customer * 37 % 101, customer = customer })
end
for order = 1, 700 do
	local event, items = events:pop(), {}
	for i = 1, order % 4 + 1 do
		items[i] = { "part" .. (order * i) % 53, (order + i) % 9 + 1 }
	end
	log[order] = encode({ event.customer, items })
	events:push({ time = event.time + order * 7 % 61 / 4, customer = event.customer })
end

local sold, names = {}, {}
for _, line in ipairs(log) do
	for _, item in ipairs(decode(line, 1)[2]) do
		sold[item[1]] = (sold[item[1]] or 0) + item[2]
	end
end
for name in pairs(sold) do names[#names + 1] = name end
table.sort(names)
for _, name in ipairs(names) do print(("%s: %d"):format(name, sold[name])) end
