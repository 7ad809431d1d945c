// Rasura's model of what Renode's nRF52840 lacks: the NVMC, the ACL, the UICR and the FICR.
using System;
using System.Collections.Generic;
using System.Linq;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.IRQControllers;
using Antmicro.Renode.Peripherals.Memory;

namespace Antmicro.Renode.Peripherals.Rasura
{
    public class FlashController : IChip, IDoubleWordPeripheral, IKnownSize
    {
        public FlashController(CortexM cpu, NVIC nvic, MappedMemory view)
        {
            this.cpu = cpu;
            this.nvic = nvic;
            cells = new FlashCells(cpu, view, 0, Page, at => Forbids(NoRead, at));
        }

        public event Action<string, uint> Refused;

        public long Size => 0x1000;

        public bool IsInApplication => cpu.VectorTableOffset != 0;

        public void Reset()
        {
            mode = 0;
            Array.Clear(acl, 0, acl.Length);
            debugPortIsClosed = uicr[Approtect] == 0;
        }

        public void Boot()
        {
            cpu.VectorTableOffset = 0;
            cells.Connect();
        }

        public bool Copy(uint address, byte[] data, bool write)
        {
            return cells.Copy(address, data, write) || FlashCells.Copy(uicr, UicrAddress, address, data, write);
        }

        public void ReplaceChip(int seed)
        {
            Array.Fill(cells.Bytes, FlashCells.Erased);
            new Random(seed).NextBytes(factoryBytes);
        }

        public uint ReadDoubleWord(long offset)
        {
            return offset == Ready || offset == ReadyNext ? 1
                : offset == Config ? mode
                : IsAcl(offset) ? acl[(offset - Acl) / 4]
                : 0;
        }

        public void WriteDoubleWord(long offset, uint value)
        {
            if(offset == Config)
            {
                mode = value & 3;
            }
            else if(IsAcl(offset) && acl[(offset - Acl) / 4] == 0) // each is written once
            {
                acl[(offset - Acl) / 4] = value;
                cells.Connect();
            }
            else if(mode == Erasing)
            {
                Erase(offset, value);
            }
        }

        [ConnectionRegion("cells")]
        public uint ReadCells(long offset) => Fault("private-read", offset);

        [ConnectionRegion("cells")]
        public void WriteCells(long offset, uint value)
        {
            if(Forbids(NoWrite, offset))
            {
                Fault("locked-write", offset);
            }
            else if(Program(cells.Bytes, offset, value))
            {
                cells.Show((int)offset, 4);
            }
        }

        [ConnectionRegion("cells")]
        public ushort ReadCellsWord(long offset) => (ushort)ReadCells(offset);

        [ConnectionRegion("cells")]
        public byte ReadCellsByte(long offset) => (byte)ReadCells(offset);

        // Flash takes only whole words.
        [ConnectionRegion("cells")]
        public void WriteCellsWord(long offset, ushort value) => nvic.SetPendingIRQ(HardFault);

        [ConnectionRegion("cells")]
        public void WriteCellsByte(long offset, byte value) => nvic.SetPendingIRQ(HardFault);

        [ConnectionRegion("uicr")]
        public uint ReadUicr(long offset) => BitConverter.ToUInt32(uicr, (int)offset);

        [ConnectionRegion("uicr")]
        public void WriteUicr(long offset, uint value) => Program(uicr, offset, value);

        [ConnectionRegion("ficr")]
        public uint ReadFicr(long offset)
        {
            return offset >= 0x60 && offset < 0xac ? BitConverter.ToUInt32(factoryBytes, (int)offset - 0x60)
                : factoryFacts.GetValueOrDefault(offset, uint.MaxValue);
        }

        [ConnectionRegion("ficr")]
        public void WriteFicr(long offset, uint value)
        {
        }

        private void Erase(long register, uint value)
        {
            if((register == ErasePage || register == ErasePcr0) && value < cells.Length)
            {
                EraseCells((int)value / Page * Page, Page);
            }
            else if(register == EraseAll && value == 1 && EraseCells(0, cells.Length)
                || register == EraseUicr && value == 1 && !debugPortIsClosed)
            {
                Array.Fill(uicr, FlashCells.Erased);
            }
        }

        private bool EraseCells(int start, int length)
        {
            if(Enumerable.Range(0, length / Page).Any(page => Forbids(NoWrite, start + page * Page)))
            {
                Refused?.Invoke("locked-write", (uint)start);
                return false;
            }
            cells.Erase(start, length);
            return true;
        }

        private bool Program(byte[] memory, long offset, uint value)
        {
            for(var i = 0; i < 4 && mode == Writing; i++)
            {
                memory[offset + i] &= (byte)(value >> 8 * i);
            }
            return mode == Writing;
        }

        private bool Forbids(uint what, long address)
        {
            for(var i = 0; i < acl.Length; i += 4) // ADDR, SIZE, PERM and a gap
            {
                var isValid = (acl[i] | acl[i + 1]) % Page == 0 && acl[i + 1] <= cells.Length / 2;
                if(isValid && (acl[i + 2] & what) != 0 && address >= acl[i] && address - acl[i] < acl[i + 1])
                {
                    return true;
                }
            }
            return false;
        }

        private uint Fault(string cause, long address)
        {
            Refused?.Invoke(cause, (uint)address);
            nvic.SetPendingIRQ(HardFault);
            return 0;
        }

        private bool IsAcl(long offset) => offset >= Acl && offset < Acl + 4 * acl.Length;

        private uint mode;
        private bool debugPortIsClosed;

        private readonly CortexM cpu;
        private readonly NVIC nvic;
        private readonly FlashCells cells;
        private readonly byte[] uicr = new byte[0x1000];
        private readonly uint[] acl = new uint[8 * 4];
        private readonly byte[] factoryBytes = new byte[0x4c]; // DEVICEID to DEVICEADDR
        private readonly Dictionary<long, uint> factoryFacts = new()
        {
            [0x010] = Page,    // CODEPAGESIZE
            [0x014] = 256,     // CODESIZE
            [0x100] = 0x52840, // INFO.PART
            [0x10c] = 256,     // INFO.RAM
            [0x110] = 1024,    // INFO.FLASH
        };

        private const int Page = 0x1000, HardFault = 3, Approtect = 0x208;
        private const uint UicrAddress = 0x10001000;
        private const uint Writing = 1, Erasing = 2, NoWrite = 2, NoRead = 4;
        private const long Ready = 0x400, ReadyNext = 0x408, Config = 0x504, ErasePage = 0x508,
            EraseAll = 0x50c, ErasePcr0 = 0x510, EraseUicr = 0x514, Acl = 0x800;
    }
}
